-- SPDX-License-Identifier: Apache-2.0
-- A core's retirement port: a subset of RVFI, and `busy`.

library ieee;
  use ieee.std_logic_1164.all;

package retire_pkg is

  type retire_t is record
    valid      : std_ulogic;
    pc_rdata   : std_ulogic_vector(31 downto 0); -- This instruction's address.
    pc_wdata   : std_ulogic_vector(31 downto 0); -- The next one's.
    compressed : std_ulogic;                     -- This instruction is 16 bits long.
    trap       : std_ulogic;                     -- It raised an exception.
    intr       : std_ulogic;                     -- It is the first of a handler.
    rd_addr    : std_ulogic_vector(4 downto 0);
    rd_wdata   : std_ulogic_vector(31 downto 0);
    -- No trap has begun: the core sleeps, or works on an instruction that will not have `intr`.
    busy : std_ulogic;
  end record retire_t;

  constant RETIRE_NONE : retire_t :=
  (
    valid      => '0',
    pc_rdata   => (others => '0'),
    pc_wdata   => (others => '0'),
    compressed => '0',
    trap       => '0',
    intr       => '0',
    rd_addr    => (others => '0'),
    rd_wdata   => (others => '0'),
    busy       => '0'
  );

  -- A retirement that tells of no register.

  function to_retire (
    valid : std_ulogic; pc : std_ulogic_vector; compressed : std_ulogic;
    next_pc : std_ulogic_vector; trap : std_ulogic; intr : std_ulogic; busy : std_ulogic
  ) return retire_t;

end package retire_pkg;

package body retire_pkg is

  function to_retire (
    valid : std_ulogic; pc : std_ulogic_vector; compressed : std_ulogic;
    next_pc : std_ulogic_vector; trap : std_ulogic; intr : std_ulogic; busy : std_ulogic
  ) return retire_t is
  begin
    return (
      valid => valid, pc_rdata => pc, pc_wdata => next_pc, compressed => compressed, trap => trap,
      intr => intr, rd_addr => RETIRE_NONE.rd_addr, rd_wdata => RETIRE_NONE.rd_wdata, busy => busy
    );
  end function to_retire;

end package body retire_pkg;
