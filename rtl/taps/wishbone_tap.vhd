-- SPDX-License-Identifier: Apache-2.0
-- Turns Wishbone's accesses into steps, a cycle after each is acknowledged. One that ends in ERR or
-- RTY, or that the master abandons, is no access. Fetches are left to fetch_tap.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity wishbone_tap is
  generic (
    PIPELINED   : boolean;
    OUTSTANDING : positive;
    BIG_ENDIAN  : boolean
  );
  port (
    clk_i         : in    std_ulogic;
    live_i        : in    std_ulogic; -- This cycle is observed.
    cyc_i         : in    std_ulogic;
    stb_i         : in    std_ulogic;
    we_i          : in    std_ulogic;
    adr_i         : in    std_ulogic_vector(31 downto 0);
    sel_i         : in    std_ulogic_vector(3 downto 0);
    dat_w_i       : in    std_ulogic_vector(31 downto 0);
    dat_r_i       : in    std_ulogic_vector(31 downto 0);
    ack_i         : in    std_ulogic;
    err_i         : in    std_ulogic;
    rty_i         : in    std_ulogic;
    stall_i       : in    std_ulogic;
    instruction_i : in    std_ulogic;
    master_i      : in    std_ulogic_vector(3 downto 0);
    kind_o        : out   kind_t;
    address_o     : out   word_t;
    detail_o      : out   detail_t;
    value_o       : out   word_t
  );
end entity wishbone_tap;

architecture rtl of wishbone_tap is

  -- Of the request that is being answered.
  signal instruction : std_ulogic;
  signal writes      : std_ulogic;
  signal master      : std_ulogic_vector(3 downto 0);
  signal strobes     : std_ulogic_vector(3 downto 0);
  signal address     : std_ulogic_vector(31 downto 2);
  signal written     : word_t;
  signal known       : std_ulogic;

  signal answered : std_ulogic;
  signal done     : std_ulogic;
  signal lost     : std_ulogic;
  signal data     : word_t;

begin

  requests : if PIPELINED generate

    signal request : std_ulogic_vector(71 downto 0);
    signal oldest  : std_ulogic_vector(71 downto 0);
    signal idle    : std_ulogic;
    signal push    : std_ulogic;
    signal pop     : std_ulogic;

  begin

    request <= instruction_i & we_i & master_i & sel_i & adr_i(31 downto 2) & dat_w_i;
    idle    <= not cyc_i;
    push    <= cyc_i and stb_i and not stall_i;
    pop     <= ack_i or err_i or rty_i;

    queue : entity work.tap_queue
      generic map (
        ENTRIES => OUTSTANDING,
        BITS    => request'length
      )
      port map (
        clk_i   => clk_i,
        rst_i   => idle,
        push_i  => push,
        data_i  => request,
        pop_i   => pop,
        known_o => known,
        data_o  => oldest
      );

    instruction <= oldest(71);
    writes      <= oldest(70);
    master      <= oldest(69 downto 66);
    strobes     <= oldest(65 downto 62);
    address     <= oldest(61 downto 32);
    written     <= oldest(31 downto 0);

  else generate
    instruction <= instruction_i;
    writes      <= we_i;
    master      <= master_i;
    strobes     <= sel_i;
    address     <= adr_i(31 downto 2);
    written     <= dat_w_i;
    known       <= '1';
  end generate requests;

  answered <= live_i and cyc_i and ack_i and (stb_i or to_logic(PIPELINED)) and
              not (err_i or rty_i);
  done     <= answered and not instruction;
  lost     <= answered and not known;
  data     <= written when writes = '1' else dat_r_i;

  steps : entity work.access_tap
    generic map (
      BIG_ENDIAN => BIG_ENDIAN
    )
    port map (
      clk_i     => clk_i,
      done_i    => done,
      lost_i    => lost,
      write_i   => writes,
      address_i => address,
      strobes_i => strobes,
      master_i  => master,
      data_i    => data,
      kind_o    => kind_o,
      address_o => address_o,
      detail_o  => detail_o,
      value_o   => value_o
    );

end architecture rtl;
