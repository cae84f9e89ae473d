"""The manual's examples run, its links lead somewhere, and its account of the folders is true."""

import re
import subprocess
import sys

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# The sorted lines that each C example prints.
C_OUTPUTS = [
    "0 1,1 -1,2 1,3 -1",
    "10000000000 pairs in all",
    "-1 1,-1 3,0 0,0 2,1 -1,2 -1,3 0,4 -1,5 -1",
]


def examples(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
        )
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(code):
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("code", "output"),
    [(example.values[0], output) for example, output in zip(examples("c"), C_OUTPUTS, strict=True)],
    ids=["join", "stream", "embedding"],
)
def test_c_examples(code, output, tmp_path):
    library = ROOT / "build-test/kernels"
    flags = [
        "-std=c11",
        "-pthread",
        "-Wall",
        *(["-Wextra", "-Wpedantic", "-Wconversion"] if "operator.h" in code else []),
        "-Werror",
        f"-I{ROOT}/kernels/include",
        f"-L{library}",
        f"-Wl,-rpath,{library}",
    ]
    subprocess.run(
        ["cc", *flags, "-x", "c", "-", "-lskewjoin", "-o", tmp_path / "example"],
        input=code,
        text=True,
        check=True,
    )
    assert sorted(
        subprocess.check_output([tmp_path / "example"], text=True).splitlines()
    ) == output.split(",")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], link


def test_folders_depend_one_way():
    layout = (ROOT / "docs/development.md").read_text().partition("## The three seams")[0]
    folders = [name.rpartition("/")[2] for name in re.findall(r"^\| `([\w/]+)` \|", layout, re.M)]
    for place, folder in enumerate(folders[1:], 1):
        text = "".join(path.read_text() for path in (ROOT / "kernels" / folder).glob("*.[ch]"))
        used = set(re.findall(r'#include "(\w+)/', text))
        assert used and used <= set(folders[: place + 1]), folder
    assert {path.parent.name for path in ROOT.glob("kernels/*/*.c")} == {*folders[1:], "tests"}
