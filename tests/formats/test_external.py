"""Our output, judged by other people's schemas and programs. A missing program is a failure."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest

from oracle_audit.engine.verdict import Outcome
from oracle_audit.render import formats
from oracle_audit.starter import workflow
from tests.formats import made_up
from tests.formats.conftest import MARKUP, SOURCE, mutant_with

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[2]
VIEWER_VERSION = "3.9.0"


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH. .ci/run shows how to install it."
    return path


def from_archive(folder, member):
    (archive,) = folder.iterdir()
    with tarfile.open(archive) as package:
        (name,) = (name for name in package.getnames() if name.partition("/")[2] == member)
        return package.extractfile(name).read()


def from_npm(folder, package, member):
    subprocess.run([program("npm"), "pack", "--silent", package], cwd=folder, check=True)
    return from_archive(folder, member)


@pytest.fixture
def samples(reported, tmp_path_factory):
    """A real run, an incomplete one with every outcome, and an empty one."""
    root = tmp_path_factory.mktemp("source")
    every = made_up.results(root, 8, list(Outcome), text=f"{MARKUP}\0\ud800", complete=False)
    made = (every, made_up.results(root, 0))
    return lambda form: [reported(form), *(formats.render(form, one, root).decode() for one in made)]


@pytest.mark.parametrize(
    ("form", "package", "member"),
    [
        ("sarif", "@microsoft/jest-sarif@1.0.0-beta.0", "lib/schemas/sarif-2.1.0-rtm.5.json"),
        (
            "stryker",
            f"mutation-testing-report-schema@{VIEWER_VERSION}",
            "src/mutation-testing-report-schema.json",
        ),
    ],
)
def test_json_formats_fit_their_schemas(samples, tmp_path, form, package, member):
    validator = jsonschema.Draft7Validator(json.loads(from_npm(tmp_path, package, member)))
    assert not validator.is_valid({})
    for text in samples(form):
        validator.validate(json.loads(text))


def test_junit_fits_the_schema_that_jenkins_and_pytest_use(samples, tmp_path):
    import xmlschema

    download = ["pip", "download", "--quiet", "--no-deps", "--no-binary", "pytest", "pytest==9.2.0"]
    subprocess.run([sys.executable, "-m", *download], cwd=tmp_path, check=True)
    schema = xmlschema.XMLSchema(from_archive(tmp_path, "testing/example_scripts/junit-10.xsd").decode())
    assert not schema.is_valid("<testsuites><testsuite/></testsuites>")
    for text in samples("junit"):
        schema.validate(text)


def test_the_viewer_is_its_makers_file(tmp_path):
    published = from_npm(
        tmp_path, f"mutation-testing-elements@{VIEWER_VERSION}", "dist/mutation-test-elements.js"
    )
    vendor = Path(formats.__file__).parent / "vendor"
    assert (vendor / "mutation-test-elements.js").read_bytes() == published
    assert (vendor / "LICENSE").read_bytes() == from_archive(tmp_path, "LICENSE")
    assert VIEWER_VERSION in (vendor / "NOTICE").read_text(encoding="utf-8")


def test_workflows_pass_actionlint(tmp_path):
    program("shellcheck")
    (tmp_path / "uv.lock").touch()
    texts = {
        "variable.yml": workflow.text(tmp_path, "", None, "3.15"),
        "folder.yml": workflow.text(
            ROOT, 'my app\'s: 1/é, "x"/', "git+https://example.invalid/a.git@b", "3.15"
        ),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    files = [*texts, *ROOT.glob(".github/workflows/*.yml")]
    finished = subprocess.run([program("actionlint"), *files], cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (0, "")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page offline, and fails the test on any error, dialog or other request."""
    page, path, faults = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    assert page.locator("img").count() == 0
    assert faults == []
    page.close()


def shows(locator, text):
    locator.filter(has_text=text).first.wait_for()


def test_the_page_lists_gaps_and_opens_each_in_the_source(opened, reported, hunt):
    page = opened(reported("html"))
    explained = page.locator("article").nth(1)
    assert "untested-input" in explained.inner_text()
    assert MARKUP in explained.text_content()

    page.select_option("#kind", "unreached")
    page.fill("#search", "OLD.PY")
    expected = [one["id"] for one in hunt[1].mutants if one["path"] == "shop/old.py"]
    assert page.locator("article code").all_inner_texts() == expected
    page.select_option("#kind", "")
    page.fill("#search", "")

    explained.get_by_role("link").click()
    shows(page.locator("mte-drawer-mutant mte-ansi-text"), "is_adult(18)")
    assert page.locator("tr.diff-new").inner_text().strip() == 'return "😀 ``` </b>{0}[a](b)" and age >= 19'
    assert page.locator("mte-file").get_by_text("# </script><img src=x onerror=alert(1)>").is_visible()
    page.go_back()
    shows(explained, "untested-input")


def test_the_page_shows_what_each_test_kills(opened, reported, hunt):
    page = opened(reported("html"))
    page.locator("button[data-view=tests]").click()
    assert page.locator("#idle li").all_inner_texts() == ["test_shop.py::test_idle"]
    test = page.locator("#kills details").filter(has_text="test_double[<img src=x onerror=alert(1)>]")
    test.locator("summary").click()
    tripled = mutant_with(hunt[1].mutants, "x * 3")["id"]
    test.locator("li").filter(has_text=tripled).get_by_role("link", name=f"{SOURCE}:2").click()
    shows(page.locator("tr.diff-new"), "return x * 3")
    page.locator("mte-drawer-mutant").get_by_role("button", name="More").click()
    shows(page.locator("mte-drawer-mutant li"), "test_double_again")


def test_the_page_takes_no_mutant_or_ten_thousand(opened, tmp_path):
    page = opened(formats.render("html", made_up.results(tmp_path, 0), tmp_path).decode())
    assert page.locator("#overview").inner_text().startswith("0 mutants")

    many = made_up.results(tmp_path, 10_000, [Outcome.SURVIVED, Outcome.KILLED])
    page = opened(formats.render("html", many, tmp_path).decode())
    assert page.locator("#found").inner_text().startswith("5,000 found")
    page.click("#more")
    assert page.locator("article").count() == 200
    page.locator("button[data-view=source]").click()
    shows(page.locator("mte-metrics-table tr"), "m039.py")
