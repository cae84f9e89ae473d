"""The `skewjoin` command. Each subcommand's module is imported only when it runs."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from skewjoin import __version__
from skewjoin.errors import Exit, RunError, UsageError, printable, printable_lines
from skewjoin.standard_output import ReaderLeftError, checked_output

# Each module has add_arguments(parser) and run(arguments).
COMMANDS = {
    "report": ("skewjoin.report.command", "draw the result files of skewjoin-bench"),
    "compare": ("skewjoin.regression.compare", "test two result files or revisions for a slowdown"),
    "track": (
        "skewjoin.regression.track",
        "add a run to its machine's history, and draw the trends",
    ),
    "baseline": ("skewjoin.regression.baseline", "check the counted figures against a baseline"),
    "advise": (
        "skewjoin.advisor.command",
        "diagnose the skew of your own join, and write the remedy",
    ),
    "model": ("skewjoin.model", "check the modelled times against measurement"),
    "peers": ("skewjoin.peers.command", "time joins beside other engines"),
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="skewjoin",
        epilog="Exit status: 0 fine, 1 a wrong result, a failed run or a regression, "
        "2 bad usage or input, 3 inconclusive.",
    )
    parser.add_argument("--version", action="version", version=f"skewjoin {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if argv and argv[0] == name:
            module = importlib.import_module(module_name)
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    arguments, rest = parser.parse_known_args(argv)
    if rest[:1] == ["--"] and "flags" in arguments:
        # Python 3.11's argparse leaves the arguments after -- unparsed if an option stands between
        # them and the other positional arguments.
        arguments.flags = [*arguments.flags, *rest[1:]]
    elif rest:
        parser.error(f"unrecognized arguments: {printable(' '.join(rest))}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with checked_output():
            arguments = _parse(sys.argv[1:] if argv is None else argv)
            return int(arguments.run(arguments))
    except ReaderLeftError:
        return Exit.FAILED
    except (UsageError, RunError, OSError, MemoryError) as error:
        print(printable_lines(f"skewjoin: {error}"), file=sys.stderr)
        return Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED
    except KeyboardInterrupt:
        return 130  # 128 + SIGINT, as shells report it
