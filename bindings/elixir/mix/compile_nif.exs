defmodule Mix.Tasks.Compile.PertokenNif do
  @moduledoc "Compiles the runtime and `c_src` into the NIF. It honours `CXX` and `CXXFLAGS`."
  use Mix.Task.Compiler

  @flags "flags/cxx.txt"
  @folders ~w(src/core src/runtime ../c_src)
  @advice "It needs a C++20 compiler and Erlang's headers: on Debian, g++ and erlang-dev. CXX chooses the compiler."

  @impl true
  def run(arguments) do
    # A checkout has the first, and a Hex package the second.
    [linked, copied] = for name <- ~w(native packaged), do: Path.expand("../" <> name, Mix.Project.project_file())
    root = if File.dir?(linked), do: linked, else: copied

    unless File.exists?(Path.join(root, @flags)) do
      Mix.raise("pertoken's runtime is not in #{root}. Depend on the whole repository: use :subdir, not :sparse.")
    end

    library = Path.join(Mix.Project.app_path(), "priv/pertoken_nif.so")
    compiler = words("CXX", "c++")
    flags = flags(root)
    inputs = files(root, ["include" | @folders], "**/*.{h,hpp,cpp}")
    recipe = :erlang.md5([inspect({compiler, flags, nif_flags()}, limit: :infinity) | read_all(root, inputs)])

    if "--force" not in arguments and File.exists?(library) and File.read(manifest()) == {:ok, recipe} do
      {:noop, []}
    else
      Mix.shell().info("Compiling pertoken's NIF")
      build(root, library, compiler, flags, "--warnings-as-errors" in arguments)
      File.write!(manifest(), recipe)
      {:ok, []}
    end
  end

  @impl true
  def manifests, do: [manifest()]

  defp manifest, do: Path.join(Mix.Project.manifest_path(), "compile.pertoken_nif")

  defp words(variable, otherwise) do
    with [] <- String.split(System.get_env(variable, "")), do: String.split(otherwise)
  end

  # Relative to `root`, so that ccache serves one checkout from another.
  defp files(root, folders, pattern) do
    for folder <- folders, file <- :filelib.wildcard(~c"#{folder}/#{pattern}", to_charlist(root)), do: to_string(file)
  end

  defp read_all(root, files), do: Enum.map(files, &[&1, File.read!(Path.join(root, &1))])

  defp flags(root) do
    listed = for "-" <> _ = flag <- String.split(File.read!(Path.join(root, @flags)), "\n"), do: flag
    listed ++ [~s(-DPERTOKEN_VERSION="#{Mix.Project.config()[:version]}") | words("CXXFLAGS", "")]
  end

  defp nif_flags do
    headers = Path.join([:code.root_dir(), "erts-#{:erlang.system_info(:version)}", "include"])
    ["-isystem", headers | ~w(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)]
  end

  # Threads call into the runtime when they end, and handles outlive a reload, so it must never be unmapped.
  defp link_flags({:unix, :darwin}), do: ~w(-dynamiclib -undefined dynamic_lookup)
  defp link_flags(_), do: ~w(-shared -pthread -Wl,-z,nodelete -Wl,--as-needed)

  defp build(root, library, compiler, flags, strict?) do
    scratch = Path.join(Mix.Project.app_path(), "objects")
    Enum.each([scratch, Path.dirname(library), Mix.Project.manifest_path()], &File.mkdir_p!/1)
    sources = files(root, @folders, "**/*.cpp")
    object = &Path.join(scratch, String.replace(&1, ["/", "."], "-") <> ".o")

    compile = fn source ->
      own = if String.starts_with?(source, "../"), do: nif_flags(), else: []
      call(root, compiler, flags ++ own ++ ["-c", source, "-o", object.(source)])
    end

    sources
    |> Task.async_stream(compile, timeout: :infinity)
    |> Enum.each(fn {:ok, result} -> check(result, strict?) end)

    # A running VM may have the old file mapped, so it is replaced and not rewritten.
    linked = Path.join(scratch, "linked.so")
    link = link_flags(:os.type()) ++ words("CXXFLAGS", "") ++ Enum.map(sources, object)
    check(call(root, compiler, link ++ ["-o", linked]), strict?)
    File.rename!(linked, library)
    File.rm_rf!(scratch)
  end

  defp call(root, [program | first], arguments) do
    case System.find_executable(program) do
      nil -> {"#{program} was not found.", 1}
      path -> System.cmd(path, first ++ arguments, cd: root, stderr_to_stdout: true)
    end
  end

  defp check({output, 0}, strict?) when output == "" or not strict?, do: :ok
  defp check({output, _status}, _strict?), do: Mix.raise("pertoken could not build its NIF. #{@advice}\n#{output}")
end
