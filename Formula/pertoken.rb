# This repository is its own tap: see docs/macos.md.
class Pertoken < Formula
  desc "Profiler for ML inference that says where each token's time went"
  license "Apache-2.0"
  head "file://#{File.expand_path("..", __dir__)}", using: :git, branch: "main"

  depends_on "cli11" => :build
  depends_on "cmake" => :build
  depends_on "nlohmann-json" => :build
  depends_on "pkgconf" => :build
  depends_on "protozero" => :build
  depends_on "python@3.13" => :build
  depends_on "fmt"
  depends_on "libarchive"
  depends_on "libmicrohttpd"
  depends_on "simdjson"
  depends_on "zstd"

  uses_from_macos "curl"
  uses_from_macos "sqlite"
  uses_from_macos "zlib"

  def install
    system "cmake", "-S", ".", "-B", "build", "-DPython_EXECUTABLE=#{which("python3.13")}", *std_cmake_args
    system "cmake", "--build", "build"
    system "cmake", "--install", "build"
  end

  test do
    assert_match "PERTOKEN=1", shell_output("#{bin}/pertoken env")
  end
end
