import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addressCommand } from './address.ts';
import { controllerCommand } from './controller.ts';
import { explainCommand } from './explain.ts';
import { firewallCommand } from './firewall.ts';
import { firewallKubeconfigCommand } from './firewall-kubeconfig.ts';
import { importCommand } from './import.ts';
import { ledgerCommand } from './ledger.ts';
import { memberCommand } from './member.ts';
import { planCommand } from './plan.ts';
import { speakerCommand } from './speaker.ts';
import { statusCommand } from './status.ts';
import { uninstallCommand } from './uninstall.ts';

export function createProgram(): Command {
  return new Command('fairlead')
    .description('Gets traffic into Kubernetes clusters on bare metal, AWS and Hetzner.')
    .version(manifest.version)
    .addCommand(controllerCommand())
    .addCommand(speakerCommand())
    .addCommand(firewallCommand())
    .addCommand(firewallKubeconfigCommand())
    .addCommand(addressCommand())
    .addCommand(memberCommand())
    .addCommand(ledgerCommand())
    .addCommand(importCommand())
    .addCommand(explainCommand())
    .addCommand(planCommand())
    .addCommand(statusCommand())
    .addCommand(uninstallCommand());
}
