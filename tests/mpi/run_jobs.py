"""Starts jobs of several ranks on this host, and compares where they end."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

# Shared memory only, more ranks than cores, and waiting ranks that give way.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI 5's names for some of those.
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_smsc": "^cma",
    # Open MPI keeps memory to the end.
    "LSAN_OPTIONS": "detect_leaks=0",
}
TIMEOUT = 240


class JobTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def launch(self, ranks, *command, succeeds=True):
        """Returns all that the job printed. 0 ranks is a process that never asks for MPI."""
        launcher = [os.environ["MPIEXEC"], "-n", str(ranks)] if ranks else []
        env = {**SETTINGS, **os.environ, "TMPDIR": str(self.folder)}
        env |= {} if ranks else {"NO_LAUNCHER": "1"}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            [*launcher, *command], env=env, text=True, stderr=subprocess.STDOUT, **streams
        ) as job:
            try:
                output = job.communicate(timeout=TIMEOUT)[0]
            except subprocess.TimeoutExpired:
                job.terminate()  # Unlike a kill, this lets the launcher end its ranks.
                self.fail(f"the job hung:\n{job.communicate()[0]}")
        self.assertEqual(job.returncode == 0, succeeds, output)
        return output

    def run_scenarios(self, ranks, *names, seed=5, succeeds=True):
        command = [os.environ["SCENARIOS"], f"--dynet-seed={seed}", self.folder, *names]
        return self.launch(ranks, *command, succeeds=succeeds)

    def take_results(self):
        path = self.folder / "results"
        rows = [line.split(":") for line in path.read_text().splitlines()]
        path.unlink()
        return {name: [float.fromhex(x) for x in weights.split()] for name, weights in rows}

    def compare(self, results, expected):
        self.assertEqual(results.keys(), expected.keys())
        for name, weights in expected.items():
            with self.subTest(name):
                tolerance = 2e-6 if name.startswith("close") else 0
                gaps = [abs(a - b) for a, b in zip(results[name], weights, strict=True)]
                self.assertTrue(all(gap <= tolerance for gap in gaps), max(gaps))


class Evolution(JobTest):
    def test_any_number_of_ranks_ends_in_the_bits_of_one_process(self):
        self.run_scenarios(0, "evolution")
        alone = self.take_results()
        self.assertEqual(len(alone), 17)
        for ranks in 1, 2, 3, 4:
            with self.subTest(ranks=ranks):
                self.run_scenarios(ranks, "evolution", *["stealing"] * (ranks > 1))
                for sign in "begun", "stolen":
                    (self.folder / sign).unlink(missing_ok=ranks == 1)
                self.compare(self.take_results(), alone)


class Backprop(JobTest):
    def test_ranks_match_one_with_all_their_examples(self):
        self.run_scenarios(1, "backprop")
        alone = self.take_results()
        self.assertEqual(len(alone), 15)
        for ranks in 2, 3:
            with self.subTest(ranks=ranks):
                self.run_scenarios(ranks, "backprop")
                self.compare(self.take_results(), alone)


class Faults(JobTest):
    def test_seeds_costs_and_disagreements(self):
        self.run_scenarios(3, "together", seed=0)

    def test_an_exception_ends_the_job(self):
        output = self.run_scenarios(2, "throwing", succeeds=False)
        self.assertIn("rank 1 ends the job: the disk is on fire", output)

    def test_so_does_one_that_main_catches(self):
        output = self.run_scenarios(2, "catching", succeeds=False)
        self.assertIn("caught: the disk is on fire", output)
        self.assertIn("rank 1 has left the job while rank 0 is in a trainer's update", output)


class Resume(JobTest):
    def test_a_killed_job_goes_on_with_other_ranks(self):
        self.assertIn("from generation 0", self.run_scenarios(0, "resumed_evolution"))
        unbroken = self.take_results()
        (self.folder / "run").unlink()
        (self.folder / "kill").touch()
        self.run_scenarios(3, "resumed_evolution", succeeds=False)
        self.assertFalse((self.folder / "results").exists())
        (self.folder / "kill").unlink()
        for ranks in 2, 0:
            output = self.run_scenarios(ranks, "resumed_evolution", seed=99)
            self.assertIn("from generation 3", output)
            self.compare(self.take_results(), unbroken)

    def test_backprop_goes_on_with_any_ranks(self):
        for updates, ranks in enumerate([2, 3, 0], start=1):
            self.assertIn(f"{updates} updates", self.run_scenarios(ranks, "resumed_backprop"))


class Host(JobTest):
    def test_a_program_brings_its_own_communicator(self):
        self.run_scenarios(0, "evolution")
        alone = self.take_results()
        self.run_scenarios(3, "host")
        names = ["exact uneven", "exact simulation"]
        self.compare(self.take_results(), {name: alone[name] for name in names})


class Gpu(JobTest):
    @mock.patch.dict(os.environ, DYNET_TEST_GPU="mock")
    def test_parameters_may_be_out_of_the_hosts_reach(self):
        arguments = ["--dynet-gpus=1", "evolution", "backprop"]
        self.run_scenarios(0, *arguments)
        alone = self.take_results()
        self.run_scenarios(2, *arguments)
        self.compare(self.take_results(), alone)


class Example(JobTest):
    def test_it_prints_the_same_on_more_ranks(self):
        program = Path(os.environ["EXAMPLES"], "many_ranks")
        one, two = (self.launch(ranks, program, "--dynet-seed=1") for ranks in (1, 2))
        self.assertIn("mean reward 500", one)
        self.assertEqual(one, two)

    @unittest.skipIf(os.environ.get("LIBRARY_TYPE") == "SHARED_LIBRARY", "the library loads MPI")
    def test_other_programs_do_not_load_mpi(self):
        for name, loads in ("many_ranks", True), ("xor", False):
            libraries = self.launch(0, "ldd", Path(os.environ["EXAMPLES"], name))
            self.assertEqual("libmpi" in libraries, loads, libraries)


unittest.main(argv=sys.argv)
