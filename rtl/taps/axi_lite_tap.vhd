-- SPDX-License-Identifier: Apache-2.0
-- Turns AXI4-Lite's reads and writes into steps, a cycle after each response. One that ends in
-- SLVERR or DECERR is no access, and a read is of a whole word. Fetches are left to fetch_tap.

library ieee;
  use ieee.std_logic_1164.all;
  use work.step_pkg.all;

entity axi_lite_tap is
  generic (
    OUTSTANDING : positive;
    BIG_ENDIAN  : boolean
  );
  port (
    clk_i           : in    std_ulogic;
    live_i          : in    std_ulogic; -- This cycle is observed.
    aresetn_i       : in    std_ulogic;
    awvalid_i       : in    std_ulogic;
    awready_i       : in    std_ulogic;
    awaddr_i        : in    std_ulogic_vector(31 downto 0);
    wvalid_i        : in    std_ulogic;
    wready_i        : in    std_ulogic;
    wdata_i         : in    std_ulogic_vector(31 downto 0);
    wstrb_i         : in    std_ulogic_vector(3 downto 0);
    bvalid_i        : in    std_ulogic;
    bready_i        : in    std_ulogic;
    bresp_i         : in    std_ulogic_vector(1 downto 0);
    arvalid_i       : in    std_ulogic;
    arready_i       : in    std_ulogic;
    araddr_i        : in    std_ulogic_vector(31 downto 0);
    rvalid_i        : in    std_ulogic;
    rready_i        : in    std_ulogic;
    rdata_i         : in    std_ulogic_vector(31 downto 0);
    rresp_i         : in    std_ulogic_vector(1 downto 0);
    instruction_i   : in    std_ulogic; -- With the read address: it is a fetch.
    read_kind_o     : out   kind_t;
    read_address_o  : out   word_t;
    read_detail_o   : out   detail_t;
    read_value_o    : out   word_t;
    write_kind_o    : out   kind_t;
    write_address_o : out   word_t;
    write_detail_o  : out   detail_t;
    write_value_o   : out   word_t
  );
end entity axi_lite_tap;

architecture rtl of axi_lite_tap is

  signal rst : std_ulogic;

  -- Each channel's handshake.
  signal aw : std_ulogic;
  signal w  : std_ulogic;
  signal b  : std_ulogic;
  signal ar : std_ulogic;
  signal r  : std_ulogic;

  signal new_data : std_ulogic_vector(35 downto 0);
  signal new_read : std_ulogic_vector(30 downto 0);

  -- Of the requests that are being answered.
  signal write_address : std_ulogic_vector(31 downto 2);
  signal write_data    : std_ulogic_vector(35 downto 0);
  signal read_request  : std_ulogic_vector(30 downto 0);
  signal known         : std_ulogic_vector(2 downto 0);

  signal write_done : std_ulogic;
  signal write_lost : std_ulogic;
  signal read_ended : std_ulogic;
  signal read_done  : std_ulogic;
  signal read_lost  : std_ulogic;

begin

  rst <= not aresetn_i;
  aw  <= awvalid_i and awready_i;
  w   <= wvalid_i and wready_i;
  b   <= bvalid_i and bready_i;
  ar  <= arvalid_i and arready_i;
  r   <= rvalid_i and rready_i;

  new_data <= wstrb_i & wdata_i;
  new_read <= instruction_i & araddr_i(31 downto 2);

  aw_queue : entity work.tap_queue
    generic map (
      ENTRIES => OUTSTANDING,
      BITS    => 30
    )
    port map (
      clk_i   => clk_i,
      rst_i   => rst,
      push_i  => aw,
      data_i  => awaddr_i(31 downto 2),
      pop_i   => b,
      known_o => known(0),
      data_o  => write_address
    );

  w_queue : entity work.tap_queue
    generic map (
      ENTRIES => OUTSTANDING,
      BITS    => 36
    )
    port map (
      clk_i   => clk_i,
      rst_i   => rst,
      push_i  => w,
      data_i  => new_data,
      pop_i   => b,
      known_o => known(1),
      data_o  => write_data
    );

  ar_queue : entity work.tap_queue
    generic map (
      ENTRIES => OUTSTANDING,
      BITS    => 31
    )
    port map (
      clk_i   => clk_i,
      rst_i   => rst,
      push_i  => ar,
      data_i  => new_read,
      pop_i   => r,
      known_o => known(2),
      data_o  => read_request
    );

  write_done <= live_i and b and not bresp_i(1);
  write_lost <= write_done and not (known(0) and known(1));
  read_ended <= live_i and r and not rresp_i(1);
  read_done  <= read_ended and not read_request(30);
  read_lost  <= read_ended and not known(2);

  writes : entity work.access_tap
    generic map (
      BIG_ENDIAN => BIG_ENDIAN
    )
    port map (
      clk_i     => clk_i,
      done_i    => write_done,
      lost_i    => write_lost,
      write_i   => '1',
      address_i => write_address,
      strobes_i => write_data(35 downto 32),
      master_i  => "0000",
      data_i    => write_data(31 downto 0),
      kind_o    => write_kind_o,
      address_o => write_address_o,
      detail_o  => write_detail_o,
      value_o   => write_value_o
    );

  reads : entity work.access_tap
    generic map (
      BIG_ENDIAN => BIG_ENDIAN
    )
    port map (
      clk_i     => clk_i,
      done_i    => read_done,
      lost_i    => read_lost,
      write_i   => '0',
      address_i => read_request(29 downto 0),
      strobes_i => "1111",
      master_i  => "0000",
      data_i    => rdata_i,
      kind_o    => read_kind_o,
      address_o => read_address_o,
      detail_o  => read_detail_o,
      value_o   => read_value_o
    );

end architecture rtl;
