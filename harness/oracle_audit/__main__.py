from oracle_audit.cli import main

main()
