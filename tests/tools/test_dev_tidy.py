import json
import shutil

import pytest

from devkit import tidy
from devkit.shell import DevError

pytestmark = pytest.mark.skipif(not shutil.which(tidy.CLANG_TIDY), reason=f"./dev lint installs {tidy.CLANG_TIDY}")

CONFIG = "{Checks: '-*,%s', WarningsAsErrors: '*', HeaderFilterRegex: '.*'}"


def checkout(root):
    (root / "include").mkdir(parents=True)
    (root / ".clang-tidy").write_text(CONFIG % "modernize-use-nullptr")
    (root / "include/outer.h").write_text('#include "inner.h"\n')
    (root / "include/inner.h").write_text("inline int* none() { return nullptr; }\n")
    (root / "a.cpp").write_text("#include <outer.h>\n")
    (root / "b.cpp").write_text("typedef int Number;\n")
    flags = f"-I{root}/include -Werror -Wduplicated-cond -fno-gnu-unique"
    entries = [
        {"directory": str(root), "file": name, "command": f"g++ {flags} -o {name}.o -c {name}"}
        for name in ("a.cpp", "b.cpp")
    ]
    (root / "compile_commands.json").write_text(json.dumps(entries))
    return root


def check(root, *names):
    return tidy.check(root / "compile_commands.json", [root / name for name in names or ("a.cpp", "b.cpp")], root)


def test_a_second_checkout_reuses_the_results_of_the_first(tmp_path):
    assert check(checkout(tmp_path / "one")) == 2
    assert check(checkout(tmp_path / "two")) == 0


def test_a_fault_in_a_nested_header_is_found_every_time(tmp_path):
    root = checkout(tmp_path / "one")
    check(root)
    (root / "include/inner.h").write_text("inline int* none() { return 0; }\n")
    for _ in range(2):
        with pytest.raises(DevError, match=r"findings in a\.cpp$"):
            check(root)


def test_a_new_check_applies_to_unchanged_files(tmp_path):
    root = checkout(tmp_path / "one")
    check(root)
    (root / ".clang-tidy").write_text(CONFIG % "modernize-use-using")
    with pytest.raises(DevError, match=r"findings in b\.cpp$"):
        check(root)


def test_naming_a_header_checks_the_units_that_include_it(tmp_path):
    assert check(checkout(tmp_path / "one"), "include/inner.h") == 1


def test_a_fault_in_one_file_of_a_batch_fails_that_file_alone(tmp_path):
    root = checkout(tmp_path / "one")
    (root / "b.cpp").write_text("namespace { int* p = 0; }\n")
    with pytest.raises(DevError, match=r"findings in b\.cpp$"):
        check(root)
    assert check(root, "a.cpp") == 0


def test_files_may_share_a_private_name(tmp_path):
    root = checkout(tmp_path / "one")
    for name in ("a.cpp", "b.cpp"):
        (root / name).write_text("namespace { int same = 1; }\n")
    assert check(root) == 2
