"""fabricsim-report."""

import argparse
import sys
from pathlib import Path

from fabricsim.files import replace_text, result_file
from fabricsim.report import html
from fabricsim.runs import Run
from fabricsim.timeline import chrome_trace

# Every version's page has this policy.
_PAGE_MARK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="fabricsim-report",
        description="Turns a run, a sweep or a comparison into one self-contained HTML page.",
    )
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="a result file, or a sweep's folder")
    add("-o", "--output", type=Path, metavar="OUT.html", help="by default, beside the result")
    add("--best", metavar="FIGURE", help="what to rank a sweep by; by default, as it was run")
    add("--trace", type=Path, metavar="OUT.json", help="also write a run's timeline for Perfetto")
    options = parser.parse_args(arguments)
    try:
        _write(options.result, options.output, options.best, options.trace)
    except (ValueError, OSError) as error:
        problem = str(error)
        if isinstance(error, OSError) and error.filename:
            problem = f"{error.filename}: {error.strerror}"
        print(f"fabricsim-report: {problem}", file=sys.stderr)
        return 2 if isinstance(error, ValueError | FileNotFoundError) else 1
    return 0


def _write(result: Path, output: Path | None, figure: str | None, trace: Path | None) -> None:
    source = result_file(result)
    output = output or source.with_suffix(".html")
    for path, suffix in ((output, ".html"), (trace, ".json")):
        if path and (path.suffix.lower() != suffix or path.resolve() == source.resolve()):
            raise ValueError(f"{path} must end in {suffix}, and not be the result itself")
        if path and not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if trace and result.is_dir():
        raise ValueError("--trace needs a run's file, such as one under the sweep's points/")
    run = Run(source) if trace else None
    replace_text(output, html(source, figure), _PAGE_MARK)
    print(f"The report is in {output}")
    if run and trace:
        chrome_trace(run, trace)
        print(f"The timeline is in {trace}; open it in Perfetto")
