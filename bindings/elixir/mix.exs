unless Code.ensure_loaded?(Mix.Tasks.Compile.PertokenNif), do: Code.require_file("mix/compile_nif.exs", __DIR__)

defmodule Pertoken.MixProject do
  use Mix.Project

  def project do
    [
      app: :pertoken,
      version: "0.1.0",
      description: "Where each token's time went: steps, spans, counts and metrics for inference engines",
      elixir: "~> 1.14",
      compilers: [:pertoken_nif | Mix.compilers()],
      deps: [],
      package: package()
    ]
  end

  # `native` links to the library's sources. Hex would keep a link as it is, so the files behind it are named.
  defp package do
    sources = ~w(native/include/**/*.{h,hpp} native/src/{core,runtime}/**/*.{hpp,cpp})
    [licenses: ["Apache-2.0"], links: %{}, files: ~w(c_src lib mix mix.exs .formatter.exs native/flags/*) ++ sources]
  end

  def application, do: [mod: {Pertoken.Application, []}, extra_applications: [:logger], env: [enabled: false]]
end
