apiVersion: v2
name: books
description: The shop's catalogue.
version: 1.4.2
appVersion: "3.1"
