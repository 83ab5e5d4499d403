# See docs/deploy.md.
name: joiner
requiredVersions:
  # Older versions can take another project's deployment for this one's.
  azd: ">=1.31.2"
services:
  app:
    project: .
    dist: dist/app
    language: js
    host: function
    # The bundle is complete, and has nothing to install.
    remoteBuild: false
infra:
  # `azd down` finds its deployment by this name. Without one it could take an older release's, or any in the
  # subscription whose name contains the environment's.
  layers:
    - { name: joiner-own-group, path: infra, provider: bicep }
hooks:
  preprovision:
    posix:
      shell: sh
      run: &check node scripts/install-if-missing.js && node --import tsx scripts/deployment/main.ts check
    windows: { shell: pwsh, run: *check }
  # What belongs beside the clusters is deployed with `az`, so that azd holds no record of their resource groups.
  postprovision:
    posix:
      shell: sh
      run: &connect node scripts/install-if-missing.js && node --import tsx scripts/deployment/main.ts connect
    windows: { shell: pwsh, run: *connect }
  # Event Grid refuses to subscribe a function that does not exist, so a second pass makes the subscriptions.
  postdeploy:
    posix: { shell: sh, run: azd env set CODE_DEPLOYED true }
    windows: { shell: pwsh, run: azd env set CODE_DEPLOYED true }
  postup:
    posix: { shell: sh, run: azd provision --no-prompt }
    windows: { shell: pwsh, run: azd provision --no-prompt }
  predown:
    posix:
      shell: sh
      interactive: true
      run: &disconnect npm run --silent build && node --import tsx scripts/deployment/main.ts disconnect
    windows: { shell: pwsh, interactive: true, run: *disconnect }
  postdown:
    posix: { shell: sh, run: azd env set CODE_DEPLOYED false }
    windows: { shell: pwsh, run: azd env set CODE_DEPLOYED false }
