apiVersion: v2
name: webapp
description: A web app, with the size and the idioms of a common public chart.
type: application
kubeVersion: ">=1.25.0-0"
version: 1.0.0
appVersion: 1.0.0
