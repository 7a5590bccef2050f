from subjects.delivery.command import main

raise SystemExit(main())
