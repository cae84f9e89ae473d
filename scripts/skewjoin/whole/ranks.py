"""Keeping the ranks of an MPI communicator in step, so that one that fails leaves none waiting."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from skewjoin import _native

Result = TypeVar("Result")


def _mpi_module(comm: Any) -> Any:
    """The extension module, once it is known to be safe to hand it this communicator."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be a communicator of mpi4py, not a {type(comm).__name__}")
    if mpi.Is_finalized() or not mpi.Is_initialized():
        raise ValueError("MPI is not initialised, or has been finalised")
    try:
        from skewjoin import _mpi
    except ImportError as error:
        raise ImportError(
            "comm needs skewjoin to be built with MPI: install Open MPI and its headers (on "
            f"Debian, libopenmpi-dev), and then install skewjoin again ({error})"
        ) from None
    version, initialised = _mpi.library()
    theirs = mpi.Get_library_version().rstrip("\0")
    if not initialised or version != theirs:
        raise ImportError(
            f"skewjoin and mpi4py must use one MPI library, but skewjoin has {version!r} and "
            f"mpi4py has loaded another, {theirs!r}"
        )
    return _mpi


def together(comm: Any, work: Callable[[object], Result]) -> Result:
    """Calls `work` with a network. If it raises on any rank, this does on all of them."""
    mpi = _mpi_module(comm)
    networks: list[object] = []
    try:
        mpi.open(comm.py2f(), networks)
        result = work(networks[0])
        _native.share(networks[0], None)
    except BaseException as error:
        is_plain = type(error) in (ValueError, TypeError, MemoryError)
        message = str(error) if is_plain else f"{type(error).__name__}: {error}".removesuffix(": ")
        for network in networks:
            _native.decline(network, error, message.encode(errors="replace"))
        raise
    finally:
        for network in networks:
            mpi.close(network)
    return result
