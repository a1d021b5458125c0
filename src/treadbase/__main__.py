from treadbase.cli import main

main()
