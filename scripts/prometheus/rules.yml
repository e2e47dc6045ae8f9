# Example alert rules for the output of "jailexec metrics". rules-test.yml tests them.
groups:
  - name: jailexec
    rules:
      - alert: JailexecAgentQuarantined
        expr: jailexec_agent_quarantined == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.agent }} is in quarantine"}

      # A series appears with its first count, where increase() sees nothing yet.
      - alert: JailexecPrivilegeEscalation
        expr: >
          increase(jailexec_alerts_total{rule="privilege_escalation"}[15m]) > 0
          or (jailexec_alerts_total{rule="privilege_escalation"} unless jailexec_alerts_total offset 15m)
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.agent }} tried to raise its privileges"}

      - alert: JailexecFailureRate
        expr: >
          sum by (instance, agent) (increase(jailexec_runs_total{status!="ok"}[1h]))
          / (sum by (instance, agent) (increase(jailexec_runs_total[1h])) >= 20) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "most runs of {{ $labels.agent }} fail"}

      - alert: JailexecLowTrust
        expr: jailexec_agent_trust < 0.3
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.agent }} has lost its trust"}
