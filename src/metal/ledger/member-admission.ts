import { listAll, type Api } from '../../kube/api.ts';
import { secrets, type Secret } from '../../kube/builtin.ts';
import { sleep, type Clock } from '../../kube/clock.ts';
import { isConflict, UsageError } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { group } from '../group.ts';
import {
  accountName,
  guardManifests,
  memberManifests,
  memberNamespace,
  type Manifest,
  type MemberRole,
} from './access.ts';
import { memberFinalizer } from './member-removal.ts';
import { ledgerMembers, type LedgerMember } from './schema.ts';

const accountLabel = `${group}/account`;
const tokenWaitMs = 30_000;

async function ensure(api: Api, { resource, body }: Manifest): Promise<void> {
  const existing = await api.get(resource, body.metadata);
  if (existing) await api.patch(resource, { ...body.metadata, uid: existing.metadata.uid }, body);
  else {
    // Another `member add` may be making the same shared object.
    await api.create(resource, body).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}

/** Registers a cluster with its accounts and rights. Running it again repairs them. */
export async function admitMember(api: Api, name: string): Promise<LedgerMember> {
  if (!/^[a-z0-9]([-a-z0-9.]{0,48}[a-z0-9])?$/.test(name)) {
    throw new UsageError(`"${name}" cannot name a member: use up to 50 of a-z, 0-9, "-" and "."`);
  }
  const existing = await api.get(ledgerMembers, { name });
  if (existing?.metadata.deletionTimestamp) {
    throw new UsageError(`member ${name} is being removed; see fairlead member list`);
  }
  // The guard comes first, so that no member ever has rights without it.
  for (const manifest of guardManifests) await ensure(api, manifest);
  const member =
    existing ??
    (await api.create(ledgerMembers, { metadata: { name, finalizers: [memberFinalizer] } }));
  const { apiVersion, kind } = ledgerMembers;
  for (const manifest of memberManifests({ apiVersion, kind, name, uid: member.metadata.uid })) {
    await ensure(api, manifest);
  }
  return member;
}

/** An account's token Secrets, oldest first. Their names count up. */
async function tokenSecrets(api: Api, account: string): Promise<Secret[]> {
  const selection = { namespace: memberNamespace, labelSelector: `${accountLabel}=${account}` };
  return (await listAll(api, secrets, selection)).sort((a, b) => serialOf(a) - serialOf(b));
}

function serialOf(secret: KubeObject | undefined): number {
  return Number(secret?.metadata.name.split('.').at(-1) ?? 0);
}

/** The newest token of a member's account. With `rotate` a new one; the older ones still work. */
export async function issueToken(
  api: Api,
  account: { member: string; role: MemberRole; rotate: boolean },
  clock: Clock,
  signal: AbortSignal,
): Promise<string> {
  const name = accountName(account.role, account.member);
  const newest = (await tokenSecrets(api, name)).at(-1);
  const { metadata } =
    newest && !account.rotate
      ? newest
      : await api.create(secrets, {
          type: 'kubernetes.io/service-account-token',
          metadata: {
            namespace: memberNamespace,
            name: `${name}.${serialOf(newest) + 1}`,
            labels: { [accountLabel]: name },
            annotations: { 'kubernetes.io/service-account.name': name },
          },
        });
  for (const deadline = clock.elapsed() + tokenWaitMs; clock.elapsed() < deadline;) {
    const token = (await api.get(secrets, metadata, signal))?.data?.token;
    if (token) return Buffer.from(token, 'base64').toString();
    await sleep(clock, 50, signal);
  }
  throw new UsageError(
    `Secret ${memberNamespace}/${metadata.name} got no token; the ledger's kube-controller-manager must run its serviceaccount-token controller`,
  );
}

/** Ends all but the newest token of a member's account, and returns how many that was. */
export async function revokeOldTokens(api: Api, member: string, role: MemberRole): Promise<number> {
  const old = (await tokenSecrets(api, accountName(role, member))).slice(0, -1);
  for (const { metadata } of old) await api.delete(secrets, metadata);
  return old.length;
}
