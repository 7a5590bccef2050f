"""The edits that come before a rerun."""

from benchmarks.reruns import copy_a_test, edit_median_function


def test_the_median_function_gains_a_statement(project):
    source = "def a():\n    return 1\nclass B:\n    def b(self):\n        return 2\ndef c():\n    return 3\n"
    root = project({"shop.py": source}).root
    tested = [{"path": "shop.py", "scope": scope} for scope in ["a", "B.b", "B.b", "c", "c", "c", ""]]
    assert edit_median_function(root, tested, "new") == ("shop.py", "B.b")
    assert (root / "shop.py").read_text() == source.replace("return 2", "new = 0\n        return 2")


def test_a_test_is_copied_with_its_decorators(project):
    method = "    @mark\n    def test_a(self):\n        pass\n"
    root = project({"test_shop.py": f"class TestShop:\n{method}"}).root
    killers = ["README.rst::README.rst", "test_shop.py::Heir::test_a", "test_shop.py::TestShop::test_a[1::2]"]
    assert copy_a_test(root, killers, "new") == "test_shop.py::TestShop::test_a"
    copy = method.replace("test_a", "test_a_new")
    assert (root / "test_shop.py").read_text() == f"class TestShop:\n{method}\n{copy}"
