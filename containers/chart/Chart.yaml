apiVersion: v2
name: hive-sandboxes
description: A namespace for hive-launch's sandboxes and kicks, with its access rules, limits and clean-up.
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"  # Pod Security admission.
