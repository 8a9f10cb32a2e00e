# Settings live in stacks/eks.ts. This file holds secret config and the secrets provider.
config:
  pulumi:disable-default-providers:
    - kubernetes
