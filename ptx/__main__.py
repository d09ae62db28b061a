try:
    from ._cli import main
except ImportError as error:
    raise SystemExit(f"cuda-ptx needs the package cuda_ctypes beside ptx: {error}") from None

raise SystemExit(main())
