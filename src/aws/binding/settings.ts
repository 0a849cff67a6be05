export interface BindingSettings {
  readonly clusterName: string;
  /** The cluster's VPC. */
  readonly vpcId?: string;
  readonly watchNamespace?: string;
  /** The longest that drift lasts, while the budget allows. */
  readonly driftMs: number;
  /** Reads a second that drift checks may use, and that polls for health may use besides. */
  readonly readBudget: number;
  /** Between reads of a group in which something waits for health. */
  readonly pollMs: number;
  /** How long a serving target waits for its replacement. */
  readonly handoverMs: number;
  readonly maxBackoffMs: number;
  readonly vpcCacheMs: number;
  readonly sweepWorkers: number;
  /** 0 for no limit of our own. */
  readonly maxTargets: number;
  readonly mergeRules: boolean;
  /** Tags that pick one of an interface's security groups, besides the cluster's. */
  readonly securityGroupTags: Readonly<Record<string, string>>;
  readonly injectGates: boolean;
  /** Whether nodes of unknown state are used when there is no other. */
  readonly failOpen: boolean;
  readonly quicVariable: string;
}

/** How long until something that AWS refused is tried again. */
export const retryMs = ({ driftMs }: BindingSettings): number => Math.min(15_000, driftMs / 2);
