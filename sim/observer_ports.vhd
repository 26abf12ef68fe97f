library ieee;
  use ieee.std_logic_1164.all;
  use work.ahb_pkg.all;
  use work.retire_pkg.all;
entity observer is
  port (clk_i, hmaster_i, stop_i, link_clk_i, link_rst_i, rx_valid_i, tx_ready_i : in std_ulogic;
        ahb_m2s_i : in ahb_m2s_t; ahb_s2m_i : in ahb_s2m_t; retire_i : in retire_t;
        rx_data_i : in std_ulogic_vector(7 downto 0);
        tx_data_o : out std_ulogic_vector(7 downto 0) := x"00";
        target_rst_o, hold_o, rx_ready_o, tx_valid_o, link_idle_o : out std_ulogic := '0');
end entity;
architecture none of observer is begin end architecture;
