# Settings live in stacks/k3d.ts. This file holds secret config and the secrets provider.
config:
  pulumi:disable-default-providers:
    - kubernetes
