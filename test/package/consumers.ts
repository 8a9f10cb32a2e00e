// Code that users write against the installed package.
const CHART = `
const chart = new Chart(new App(), 'shop');
const place = { name: 'orders', namespace: 'shop' };
const identity = new DatabaseIdentity(chart, 'Identity', place);
new PostgresCluster(chart, 'Cluster', {
  identity,
  image: 'example.org/postgresql:17.10',
  instances: 1,
  storage: { size: '1Gi' },
});
new Application(chart, 'Api', { ...place, name: 'api', image: 'example.org/api:1', port: 80 });
console.log(JSON.stringify({
  kinds: chart.toJson().map(({ kind }) => kind),
  secrets: secretsIn(chart).map(({ name }) => name),
  pulumi: [typeof deployStack, typeof provider.create],
}));
`;

const IMPORTS = {
  cdk8s: 'App, Chart',
  keelson: 'Application, DatabaseIdentity, PostgresCluster, secretsIn',
  'keelson/pulumi': 'deployStack',
  'keelson/provider': 'provider',
};

const chartWith = (line: (names: string, from: string) => string) =>
  Object.entries(IMPORTS)
    .map(([from, names]) => line(names, from))
    .join('\n') + CHART;

export const IMPORTING = chartWith((names, from) => `import { ${names} } from '${from}';`);
export const REQUIRING = chartWith((names, from) => `const { ${names} } = require('${from}');`);

/** It compiles only if the types were found: with `any` in their place, nothing is an error. */
export const TYPED = `${IMPORTING}
import { defineEnvironment } from 'keelson';
defineEnvironment({
  name: 'prod',
  // @ts-expect-error
  target: { kind: 'k4s', context: 'prod' },
});
// @ts-expect-error
deployStack('prod');
// @ts-expect-error
provider.nothing();
`;

/** Deploys the environment in its argument against mocks, and prints an output or the refusal. */
export const DEPLOYING = `
const { render } = require('keelson');
const { deploy } = require('keelson/pulumi');
require('@pulumi/pulumi').runtime
  .setMocks({ newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) })
  .then(() => deploy(render(JSON.parse(process.argv[2])), {
    readBundle: async () => [],
    pendingChanges: async () => ({ notices: [], kept: [] }),
  }))
  .then(({ databases }) => console.log(databases.orders.host), ({ message }) => console.log(message));
`;
