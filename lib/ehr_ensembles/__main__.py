from ehr_ensembles.runner.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
