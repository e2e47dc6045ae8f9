"""A host and its internet: two network namespaces that are joined to each other, and have no route out."""
import json
import os
import subprocess
import sys
from pathlib import Path

HOST_SETUP = """
ip link add name out type veth peer name in netns $1
for address in 203.0.113.1/24 10.9.0.1/24; do ip address add $address dev out; done
for address in 2001:db8::1/64 fd00:9::1/64; do ip address add $address dev out nodad; done
ip link set lo up; ip link set out up
ip route add local 198.51.100.0/24 dev lo
printf 'nameserver 203.0.113.10\\nsearch corp.example.org\\n' >resolv.conf
printf '127.0.0.1 localhost\\n203.0.113.10 listed.test nas.home.arpa\\n' >hosts
for file in hosts resolv.conf; do mount --bind $file /etc/$file; done
"""
INTERNET_SETUP = """
for address in 203.0.113.10/24 10.9.0.10/24; do ip address add $address dev in; done
for address in 2001:db8::10/64 fd00:9::10/64; do ip address add $address dev in nodad; done
ip link set lo up; ip link set in up
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -keyout key.pem "
    "-out ca.pem -addext subjectAltName=DNS:*.example.com,DNS:*.example.org,IP:203.0.113.10"
)


class World:
    def __init__(self, folder):
        self.folder = folder
        self.site = folder / "site"
        self.site.mkdir()
        (self.site / "hello").write_text("hello\n")
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        self.processes = []
        self.host = self.start_servers(["unshare", "--net", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0))
        self.internet = self.start_servers([*self.host, "unshare", "--net"])
        self.run(self.host, HOST_SETUP, str(self.processes[1].pid))
        self.run(self.internet, INTERNET_SETUP)
        self.forget()

    def start_servers(self, prefix):
        """Returns the words that run a program beside them."""
        argv = [*prefix, sys.executable, Path(__file__).with_name("servers.py"), self.folder]
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.processes.append(process)
        assert process.stdout.readline() == b"ready\n"
        as_owner = ["--user", "--preserve-credentials"] * (os.geteuid() != 0)
        return ["nsenter", f"--target={process.pid}", "--net", "--mount", *as_owner]

    def run(self, prefix, script, *arguments):
        subprocess.run([*prefix, "env", "-C", self.folder, "sh", "-ec", script, "sh", *arguments], check=True)

    def admit(self, caller):
        """Moves a Jailexec to the host."""
        identity = [f"--setuid={caller.user}", f"--setgid={caller.user}"] if caller.user else []
        caller.prefix = [*self.host, *identity, "env", "-C", caller.workspace]
        caller.write("ca.pem", (self.folder / "ca.pem").read_text())
        self.forget()
        return caller

    def forget(self):
        self.seen = len((self.folder / "log").read_text().splitlines())

    def events(self, kind):
        lines = (self.folder / "log").read_text().splitlines()
        return [event for event in map(json.loads, lines[self.seen :]) if event["kind"] == kind]

    def close(self):
        for process in self.processes:
            process.communicate()
