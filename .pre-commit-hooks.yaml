- id: keda-lint
  name: kubectl keda lint
  description: Checks KEDA manifests as the admission webhook would. Needs kubectl-keda on PATH.
  language: system
  entry: kubectl-keda lint
  # Conflicts and references span files, so the hook checks a whole directory.
  args: [--filename, .]
  pass_filenames: false
  files: \.(ya?ml|json)$
