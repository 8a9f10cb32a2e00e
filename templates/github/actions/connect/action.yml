name: Connect to an environment
description: Installs Pulumi, and gives later steps the cluster and, if asked, Google Cloud
inputs:
  kubeconfig:
    description: The text of a kubeconfig that has the context which the environment file names
    required: true
  google-provider:
    description: A Workload Identity provider that trusts this repository
    required: false
  google-account:
    description: The service account to act as
    required: false
runs:
  using: composite
  steps:
    # With no command, it only installs.
    - uses: pulumi/actions@v6
    - if: inputs.google-provider != ''
      uses: google-github-actions/auth@v2
      with:
        workload_identity_provider: ${{ inputs.google-provider }}
        service_account: ${{ inputs.google-account }}
    - if: inputs.google-provider != ''
      uses: google-github-actions/setup-gcloud@v2
      with:
        install_components: gke-gcloud-auth-plugin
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
