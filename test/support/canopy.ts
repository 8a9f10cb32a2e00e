import type { RequestListener } from 'node:http';
import type { ApiServer } from './cluster/api-server';
import { entry } from './worklists';

export const MANIFEST = 'https://example.org/masks/{version}.json';

/** What an operator of canopy declares. `fields` go into the entry as they are. */
export interface Declaration {
  readonly number: number;
  readonly intent: string;
  readonly values?: Record<string, unknown>;
  readonly redacts?: boolean;
  readonly fields?: object;
}

/** Lists only the intents and parameters that were advertised, as canopy does. */
export class FakeCanopy {
  advertised: any[] = [];
  declared: Declaration[] = [];
  reports: any[] = [];
  posts = 0;
  isDown = false;

  readonly handle: RequestListener = async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (this.isDown) return void response.writeHead(503).end();
    if (request.headers.authorization !== 'token') return void response.writeHead(401).end();
    if (request.url === '/restore-worklist') return void response.end(JSON.stringify(this.list()));
    if (request.url === '/restore-verification') this.reports.push(JSON.parse(body));
    else if (request.url === '/restore-capabilities') {
      this.advertised = JSON.parse(body).intents;
      this.posts++;
    } else return void response.writeHead(404).end();
    response.writeHead(204).end();
  };

  private list(): object[] {
    return this.declared.flatMap(({ number, intent, values, redacts, fields }) => {
      const known = this.advertised.find((item) => item.intent === intent);
      if (!known) return [];
      const masks = redacts && known.semantics.includes('redact');
      const given = { ...values, redaction_manifest_url: masks ? MANIFEST : null };
      const params = Object.fromEntries(
        Object.keys(known.params ?? {}).map((name) => [name, given[name] ?? null]),
      );
      const sent = entry(number, { intent, params, snapshot_id: 'k1f0', target_version: null });
      return [{ ...sent, machine_id: sent.server_id, ...fields }];
    });
  }
}

/** What pgro does at a switchover. `reached` counts the pods that the Service leads to. */
export function pgroServes(api: ApiServer, name: string, namespace: string) {
  const labels = { 'pgro.bes.au/restore': `${name}-1` };
  const service = () => api.get('Service', name, namespace);
  if (!service()) api.create({ kind: 'Service', metadata: { name, namespace }, spec: {} });
  api.patch(service(), { spec: { selector: labels } });
  api.create({ kind: 'Pod', metadata: { name: `${name}-1`, namespace, labels } });
  return { reached: () => api.list('Pod', { namespace, labels: service().spec.selector }).length };
}
