from ta_defense.cli import main

main()
