// moto with IAM enforced, and a stand-in for the agent of EKS Pod Identity. On loopback only.
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { run, type Running, succeeding } from '../support/process';
import type { MockedStack } from '../support/pulumi-mocks';
import { type LocalServer, startMoto } from './local-servers';

const LAB = process.env.KEELSON_LAB_HOME ?? '/var/tmp/keelson-lab';

const CREATE = `
import boto3, json, sys
wanted = json.load(sys.stdin)
s3, iam, sts = (boto3.client(name) for name in ("s3", "iam", "sts"))
for bucket in wanted["buckets"]:
    place = {"LocationConstraint": bucket["region"]}
    s3.create_bucket(Bucket=bucket["bucket"], CreateBucketConfiguration=place)
    status = {"Status": bucket["versioningConfiguration"]["status"]}
    s3.put_bucket_versioning(Bucket=bucket["bucket"], VersioningConfiguration=status)
keys = {}
for role in wanted["roles"]:
    arn = iam.create_role(RoleName=role["name"], AssumeRolePolicyDocument=role["trust"])["Role"]["Arn"]
    for name, policy in role["policies"].items():
        iam.put_role_policy(RoleName=role["name"], PolicyName=name, PolicyDocument=policy)
    given = sts.assume_role(RoleArn=arn, RoleSessionName="pod")["Credentials"]
    keys[role["account"]] = {**given, "Token": given["SessionToken"], "Expiration": given["Expiration"].isoformat()}
print(json.dumps(keys))
`;

/**
 * Unlike AWS, moto wants "s3:HeadBucket", and judges a deletion of several objects by the bucket's
 * ARN. Each is granted only where the policy has the action that AWS would ask for.
 */
function forMotoOnly(policy: string): string {
  const { Version, Statement: given } = JSON.parse(policy);
  const buckets = (action: string): string[] =>
    given
      .filter(({ Action }) => Action.includes(action))
      .flatMap(({ Resource }) => Resource.map((arn: string) => arn.split('/')[0]));
  const Statement = [
    { Effect: 'Allow', Action: 's3:HeadBucket', Resource: buckets('s3:ListBucket') },
    { Effect: 'Allow', Action: 's3:DeleteObject', Resource: buckets('s3:DeleteObject') },
  ].filter(({ Resource }) => Resource.length > 0);
  return JSON.stringify({ Version, Statement });
}

function wantedBy({ resources, get }: MockedStack) {
  const ofKind = (kind: string) =>
    resources.filter(({ type }) => type.startsWith('aws:') && type.endsWith(`:${kind}`));
  const roles = ofKind('PodIdentityAssociation').map(({ name, inputs }) => {
    const { role, policy } = get(`RolePolicy ${name}`).inputs;
    return {
      account: `${inputs.namespace}/${inputs.serviceAccount}`,
      name: role,
      trust: get(`Role ${name}`).inputs.assumeRolePolicy,
      policies: { archives: policy, moto: forMotoOnly(policy) },
    };
  });
  return { roles, buckets: ofKind('BucketVersioning').map(({ inputs }) => inputs) };
}

export class LocalAws {
  private moto?: LocalServer;
  private keys: Record<string, object> = {};
  /** A pod's token is the `namespace/name` of its ServiceAccount. */
  private readonly agent = http.createServer(({ headers }, response) => {
    const keys = this.keys[headers.authorization ?? ''];
    response.writeHead(keys ? 200 : 404).end(JSON.stringify(keys));
  });

  constructor(private readonly folder: string) {}

  get endpoint(): string {
    return this.moto!.endpoint;
  }

  /** Creates the buckets and roles that a stack has registered, and then enforces IAM. */
  async start(stack: MockedStack) {
    this.moto = await startMoto(path.join(LAB, 'moto/bin/moto_server'));
    await new Promise<void>((up) => this.agent.listen(0, '127.0.0.1', up));
    const anyKeys = { AWS_ACCESS_KEY_ID: 'setup', AWS_SECRET_ACCESS_KEY: 'setup' };
    const created = this.program(
      'python3',
      ['-c', CREATE],
      anyKeys,
      JSON.stringify(wantedBy(stack)),
    );
    this.keys = JSON.parse((await succeeding(created)).stdout);
    // The number of requests that may still go unchecked.
    const { ok } = await fetch(`${this.endpoint}/moto-api/reset-auth`, {
      method: 'POST',
      body: '0',
    });
    if (!ok) throw new Error('moto does not enforce IAM');
  }

  async stop() {
    this.agent.close().closeAllConnections();
    await this.moto?.stop();
  }

  /** Runs a program as a pod of that ServiceAccount. With none, EKS has given it no variables. */
  as(account: string | undefined, name: string, args: string[]): Running {
    if (account === undefined) return this.program(name, args, {});
    const token = path.join(this.folder, account.replace('/', '.'));
    fs.writeFileSync(token, account);
    const { port } = this.agent.address() as AddressInfo;
    return this.program(name, args, {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://127.0.0.1:${port}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: token,
    });
  }

  /** It inherits no variable and no home folder, so it finds no real keys, endpoint or proxy. */
  private program(name: string, args: string[], login: object, input?: string): Running {
    const variables = Object.entries({
      ...login,
      HOME: this.folder,
      AWS_ENDPOINT_URL: this.endpoint,
      AWS_DEFAULT_REGION: 'eu-west-1',
      AWS_EC2_METADATA_DISABLED: 'true',
    }).map((pair) => pair.join('='));
    return run('env', ['-i', ...variables, path.join(LAB, 'postgres/bin', name), ...args], {
      input,
    });
  }
}
