kferry_program(kferry-worker-agent daemon)
