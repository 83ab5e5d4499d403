# See docs/deploy.md.
name: joiner
services:
  app:
    project: .
    dist: dist/app
    language: js
    host: function
    # The bundle is complete, and has nothing to install.
    remoteBuild: false
hooks:
  # Event Grid refuses to subscribe a function that does not exist, so a second pass makes the subscriptions.
  postdeploy:
    posix: { shell: sh, run: azd env set CODE_DEPLOYED true }
    windows: { shell: pwsh, run: azd env set CODE_DEPLOYED true }
  postup:
    posix: { shell: sh, run: azd provision --no-prompt }
    windows: { shell: pwsh, run: azd provision --no-prompt }
  # `azd down` can delete every resource group that a deployment touched, and this one touches the clusters' groups.
  predown:
    posix:
      shell: sh
      run: &refuse echo "azd down could delete your clusters. See 'Uninstall Joiner' in docs/migrate.md."; exit 1
    windows:
      shell: pwsh
      run: *refuse
