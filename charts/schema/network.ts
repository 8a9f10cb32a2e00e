import * as z from 'zod';
import { flag, line, section } from '../fields/fields';
import { cidr, labels, port } from '../fields/kubernetes';
import { namespace } from '../fields/names';

const peer = z
  .union([
    section({
      namespace,
      labels: labels
        .optional()
        .describe('The labels of the pods. Default: all pods of that namespace.'),
    }),
    section({ cidr }),
  ])
  .meta({ id: 'peer' });

const traffic = section({
  clients: z
    .array(peer)
    .optional()
    .describe('Who may connect, besides the applications in `apps`.'),
  egress: z
    .array(section({ to: peer.optional().describe('Default: any address.'), port }))
    .default([])
    .describe('More TCP destinations that the pods may connect to.'),
}).meta({ id: 'traffic' });

const settings = section({
  apiServer: section({
    cidrs: z
      .array(cidr)
      .min(1)
      .optional()
      .describe("The addresses of the API server's endpoints. Default: any address."),
    ports: z.array(port).min(1).default([443, 6443]),
  }).prefault({}),
  prometheus: peer
    .optional()
    .describe(
      'Who may read metrics. Default: the namespace `monitoring`, if the setting `monitoring` ' +
        'is on.',
    ),
  databases: z.record(line, traffic).default({}),
  replicas: z.record(line, traffic).default({}),
  worklist: traffic.optional().describe('Rules for every replica of the worklist.'),
  apps: z
    .record(line, traffic)
    .default({})
    .describe('Rules for each application. If one has no `clients`, anyone may connect to it.'),
});

export const networkPolicies = z
  .union([flag, settings])
  .default(false)
  .transform((given) => (given === true ? settings.parse({}) : given || undefined));

export type NetworkSettings = z.output<typeof settings>;
