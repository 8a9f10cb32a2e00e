name: keelson
description: Deploys the environment in stacks/ that has the stack's name
runtime:
  name: nodejs
  options:
    typescript: false
main: pulumi-program.js
options:
  # Restores change the cluster outside Pulumi's state, so every run starts from what is live.
  refresh: always
