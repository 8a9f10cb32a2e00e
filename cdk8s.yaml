language: typescript
app: node bin/keelson.js synth
# cdk8s wipes this folder on every run.
output: cdk8s.out
