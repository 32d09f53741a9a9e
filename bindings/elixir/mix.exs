unless Code.ensure_loaded?(Mix.Tasks.Compile.PertokenNif), do: Code.require_file("mix/compile_nif.exs", __DIR__)

defmodule Pertoken.MixProject do
  use Mix.Project

  def project do
    [
      app: :pertoken,
      version: "0.2.0",
      description: "Where each token's time went: steps, spans, counts and metrics for inference engines",
      elixir: "~> 1.14",
      compilers: [:pertoken_nif | Mix.compilers()],
      deps: [],
      package: [licenses: ["Apache-2.0"], links: %{}, files: ~w(c_src lib mix mix.exs packaged)],
      aliases: [
        "pertoken.copy_sources": &copy_sources/1,
        "hex.build": ["pertoken.copy_sources", "hex.build"],
        "hex.publish": ["pertoken.copy_sources", "hex.publish"]
      ]
    ]
  end

  # `native` links to the library's sources, and Hex follows no link.
  defp copy_sources(_arguments) do
    File.rm_rf!("packaged")

    for folder <- ~w(flags include src/core src/runtime),
        "native/" <> name = path <- Path.wildcard("native/#{folder}/**/*.*") do
      File.mkdir_p!(Path.dirname("packaged/" <> name))
      File.cp!(path, "packaged/" <> name)
    end

    File.cp!("../../LICENSE", "packaged/LICENSE")
  end

  def application, do: [mod: {Pertoken.Application, []}, extra_applications: [:logger], env: [enabled: false]]
end
