from subjects.projection.cli import main

raise SystemExit(main())
