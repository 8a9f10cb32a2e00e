name: Log in to a cloud
description: Gives later steps Google Cloud or AWS, if asked, with the job's own token and no stored key
inputs:
  google-provider:
    description: A Workload Identity provider that trusts this repository
    required: false
  google-account:
    description: The service account to act as
    required: false
  aws-role:
    description: The ARN of a role that trusts this repository
    required: false
  aws-region:
    description: The region to log in to
    required: false
  aws-seconds:
    description: How long the login lasts. The role's maximum session duration must allow it
    default: '3600'
runs:
  using: composite
  steps:
    - if: inputs.google-provider != ''
      uses: google-github-actions/auth@v3
      with:
        workload_identity_provider: ${{ inputs.google-provider }}
        service_account: ${{ inputs.google-account }}
    - if: inputs.google-provider != ''
      uses: google-github-actions/setup-gcloud@v3
      with:
        install_components: gke-gcloud-auth-plugin
    - if: inputs.aws-role != '' && inputs.aws-region == ''
      shell: bash
      run: |
        echo '::error::AWS_ROLE_ARN is set and AWS_REGION is not; add that variable, such as eu-west-1'
        exit 1
    - if: inputs.aws-role != ''
      uses: aws-actions/configure-aws-credentials@v6
      with:
        role-to-assume: ${{ inputs.aws-role }}
        aws-region: ${{ inputs.aws-region }}
        role-duration-seconds: ${{ inputs.aws-seconds }}
