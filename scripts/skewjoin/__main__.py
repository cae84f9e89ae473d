from skewjoin.cli import main

raise SystemExit(main())
