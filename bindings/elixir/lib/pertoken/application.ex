defmodule Pertoken.Application do
  @moduledoc false
  use Application
  require Logger

  @impl true
  def start(_type, _arguments) do
    if Application.get_env(:pertoken, :enabled) do
      with {:error, reason} <- Pertoken.share() do
        Logger.warning("the pertoken command cannot see this VM: #{:file.format_error(reason)}. Check PERTOKEN_DIR")
      end

      Pertoken.set_enabled(true)
    end

    Supervisor.start_link([], strategy: :one_for_one)
  end
end
