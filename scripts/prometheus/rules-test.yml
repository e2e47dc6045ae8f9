rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'jailexec_agent_quarantined{agent="bad"}', values: 0+0x29 1+0x60}
      - {series: 'jailexec_agent_trust{agent="bad"}', values: 0.5+0x29 0.2+0x60}
      - {series: 'jailexec_agent_trust{agent="good"}', values: 0.9+0x90}
      - {series: 'jailexec_alerts_total{agent="bad",rule="privilege_escalation",severity="high"}', values: _x30 1+0x29 2+0x30}
      - {series: 'jailexec_runs_total{agent="bad",profile="medium",status="denied"}', values: 0+0x29 0+2x60}
      - {series: 'jailexec_runs_total{agent="good",profile="medium",status="ok"}', values: 0+2x90}
      - {series: 'jailexec_runs_total{agent="good",profile="medium",status="failed"}', values: 0+1x90}
    alert_rule_test:
      - {eval_time: 20m, alertname: JailexecAgentQuarantined}
      - {eval_time: 20m, alertname: JailexecFailureRate}
      - {eval_time: 35m, alertname: JailexecLowTrust}
      - {eval_time: 55m, alertname: JailexecPrivilegeEscalation}
      - eval_time: 31m
        alertname: JailexecAgentQuarantined
        exp_alerts:
          - exp_labels: {agent: bad, severity: critical}
            exp_annotations: {summary: bad is in quarantine}
      - eval_time: 31m
        alertname: JailexecPrivilegeEscalation
        exp_alerts: &escalation
          - exp_labels: {agent: bad, rule: privilege_escalation, severity: critical}
            exp_annotations: {summary: bad tried to raise its privileges}
      - {eval_time: 62m, alertname: JailexecPrivilegeEscalation, exp_alerts: *escalation}
      - eval_time: 60m
        alertname: JailexecFailureRate
        exp_alerts:
          - exp_labels: {agent: bad, severity: warning}
            exp_annotations: {summary: most runs of bad fail}
      - eval_time: 60m
        alertname: JailexecLowTrust
        exp_alerts:
          - exp_labels: {agent: bad, severity: warning}
            exp_annotations: {summary: bad has lost its trust}
