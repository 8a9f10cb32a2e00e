name: Connect to an environment
description: Installs Pulumi, and gives later steps the cluster
inputs:
  kubeconfig:
    description: The text of a kubeconfig that has the context which the environment file names
    required: true
runs:
  using: composite
  steps:
    # With no command, it only installs.
    - uses: pulumi/actions@v7
    - shell: bash
      env:
        TEXT: ${{ inputs.kubeconfig }}
      run: |
        if [ -z "$TEXT" ]; then
          echo '::error::The secret KUBECONFIG is empty; add it to the GitHub environment'
          exit 1
        fi
        (umask 077 && printf '%s\n' "$TEXT" >"$RUNNER_TEMP/kubeconfig")
        echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
