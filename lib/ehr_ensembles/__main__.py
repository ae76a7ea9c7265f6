from ehr_ensembles.runner.cli import main

raise SystemExit(main())
