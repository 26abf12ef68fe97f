-- SPDX-License-Identifier: Apache-2.0
-- The signals of an AHB-Lite bus, and how a core marks its jumps on it.

library ieee;
  use ieee.std_logic_1164.all;

package ahb_pkg is

  type ahb_m2s_t is record
    haddr  : std_ulogic_vector(31 downto 0);
    htrans : std_ulogic_vector(1 downto 0);
    hwrite : std_ulogic;
    hsize  : std_ulogic_vector(2 downto 0);
    hburst : std_ulogic_vector(2 downto 0);
    hprot  : std_ulogic_vector(3 downto 0); -- Bit 0 is low for a fetch and high for data.
    hwdata : std_ulogic_vector(31 downto 0);
  end record ahb_m2s_t;

  type ahb_s2m_t is record
    hrdata : std_ulogic_vector(31 downto 0);
    hready : std_ulogic;
    hresp  : std_ulogic; -- High for an error.
  end record ahb_s2m_t;

  constant HTRANS_IDLE   : std_ulogic_vector(1 downto 0) := "00";
  constant HTRANS_BUSY   : std_ulogic_vector(1 downto 0) := "01";
  constant HTRANS_NONSEQ : std_ulogic_vector(1 downto 0) := "10";
  constant HTRANS_SEQ    : std_ulogic_vector(1 downto 0) := "11";

  constant HSIZE_BYTE     : std_ulogic_vector(2 downto 0) := "000";
  constant HSIZE_HALFWORD : std_ulogic_vector(2 downto 0) := "001";
  constant HSIZE_WORD     : std_ulogic_vector(2 downto 0) := "010";

  constant HBURST_SINGLE : std_ulogic_vector(2 downto 0) := "000";

  -- A mark is an IDLE transfer with HPROT(0) low, one of these in HBURST, and the jump's origin in
  -- HADDR. The core's next fetch is the target.
  constant MARK_JUMP      : std_ulogic_vector(2 downto 0) := "001";
  constant MARK_INTERRUPT : std_ulogic_vector(2 downto 0) := "011";
  constant MARK_EXCEPTION : std_ulogic_vector(2 downto 0) := "101";

end package ahb_pkg;
