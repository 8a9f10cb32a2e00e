import * as z from 'zod';
import { flag, labels, line, namespace, port, section } from './fields';

const cidr = z.union([z.cidrv4(), z.cidrv6()], { error: 'use a range such as "10.0.0.0/16"' });

const peer = z
  .union([
    section({ namespace, labels: labels.optional().describe('Default: all of its pods.') }),
    section({ cidr }),
  ])
  .meta({ id: 'peer' });

const traffic = section({
  clients: z.array(peer).optional().describe('Who may connect, besides our own applications.'),
  egress: z
    .array(section({ to: peer.optional().describe('Default: any address.'), port }))
    .default([])
    .describe('Further TCP destinations.'),
}).meta({ id: 'traffic' });

const settings = section({
  apiServer: section({
    cidrs: z.array(cidr).min(1).optional().describe('Of its endpoints. Default: any address.'),
    ports: z.array(port).min(1).default([443, 6443]),
  }).prefault({}),
  prometheus: peer
    .optional()
    .describe('Who may read metrics. Default: the namespace `monitoring`, given `monitoring`.'),
  databases: z.record(line, traffic).default({}),
  replicas: z.record(line, traffic).default({}),
  worklist: traffic.optional().describe('For each of its replicas.'),
  apps: z.record(line, traffic).default({}).describe('Without `clients`, anyone may connect.'),
});

export const networkPolicies = z
  .union([flag, settings])
  .default(false)
  .transform((given) => (given === true ? settings.parse({}) : given || undefined));

export type NetworkSettings = z.output<typeof settings>;
