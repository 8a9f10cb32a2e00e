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

import { Environment } from 'keelson/pulumi';
import type { Output } from '@pulumi/pulumi';
declare const bucket: Output<string>;
const orders = { namespace: 'shop', postgres: '17.10', storage: '1Gi' };
const { databases } = new Environment('prod', {
  settings: {
    name: 'prod',
    target: { kind: 'k3s', context: 'prod' },
    stores: { main: { kind: 's3', bucket } },
    databases: {
      orders: { ...orders, backup: { store: 'main' } },
      // @ts-expect-error
      other: { ...orders, backup: { store: 'mian' } },
      // @ts-expect-error
      third: { ...orders, namespace: bucket, backup: false },
    },
  },
});
export const host: Output<string> = databases.orders.host;
// @ts-expect-error
databases.order.host;
`;

/** Deploys the environment in its argument against mocks, and prints an output or the refusal. */
export const DEPLOYING = `
const { Environment } = require('keelson/pulumi');
process.on('unhandledRejection', ({ message }) => console.log(message));
require('@pulumi/pulumi').runtime
  .setMocks({ newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) })
  .then(() => new Environment('main', { settings: JSON.parse(process.argv[2]) }).databases.orders.host.apply(console.log));
`;
