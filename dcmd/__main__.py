from dcmd.cli.main import main

main(prog_name="dcmd")
