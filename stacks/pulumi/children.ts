import * as pulumi from '@pulumi/pulumi';
import type { Environment } from '../../charts/schema/environment';
import type { Fields } from '../../core/manifest';
import type { Problem } from '../../core/problem';
import { type ResolvedInputs, withUnknowns } from './inputs';

export type ResourceClass<T = pulumi.Resource> = new (
  name: string,
  args: Fields,
  options?: pulumi.CustomResourceOptions,
) => T;

export interface ChildrenSettings {
  readonly parent: pulumi.Resource;
  readonly environment: Environment;
  readonly inputs: Omit<ResolvedInputs, 'settings'>;
  /** A secret. @default kubectl's rules */
  readonly kubeconfig?: pulumi.Output<string>;
  /** The stack is this environment alone, and its state may hold the resources with no parent. */
  readonly isWholeStack?: boolean;
}

class PlainResource extends pulumi.CustomResource {}

/** Registers the resources of one Environment. */
export class Children {
  readonly environment: Environment;
  readonly kubeconfig?: pulumi.Output<string>;

  constructor(private readonly settings: ChildrenSettings) {
    this.environment = settings.environment;
    this.kubeconfig = settings.kubeconfig;
  }

  add<T>(
    Class: ResourceClass<T>,
    name: string,
    args: Fields,
    options: pulumi.CustomResourceOptions = {},
  ): T {
    return new Class(...this.registration(name, args, options));
  }

  /** For a type that has no class. */
  addCustom(
    type: string,
    name: string,
    args: Fields,
    options: pulumi.CustomResourceOptions,
  ): pulumi.Resource {
    return new PlainResource(type, ...this.registration(name, args, options));
  }

  /** The provider of a cloud's package, such as `gcp`, that the component was given. */
  inheritedProvider(cloud: string): pulumi.ProviderResource | undefined {
    return this.settings.parent.getProvider(`${cloud}:index:Provider`);
  }

  /** Refuses to create the bucket of a store that names another resource's. */
  madeElsewhere(store: string): Problem[] {
    const path = `stores.${store}.bucket`;
    const message =
      'is an Output, so your program makes that bucket; set "external: true" beside it';
    return this.settings.inputs.given.includes(path) ? [{ path, message }] : [];
  }

  private registration(
    name: string,
    args: Fields,
    options: pulumi.CustomResourceOptions,
  ): [string, Fields, pulumi.CustomResourceOptions] {
    const { parent, environment, inputs, isWholeStack } = this.settings;
    const isFirst = !Array.isArray(options.dependsOn) || options.dependsOn.length === 0;
    return [
      // A URN lacks its parent's name. The environment's never changes, where the component's may.
      `${environment.name}:${name}`,
      inputs.unknown.length > 0 ? withUnknowns(args) : args,
      {
        // Never inherited: a restore must be able to remove the steps and poolers that it outdates.
        protect: false,
        ...options,
        parent,
        ...(isFirst && { dependsOn: [...inputs.resources] }),
        aliases: isWholeStack ? [{ name, parent: pulumi.rootStackResource }] : [],
      },
    ];
  }
}
